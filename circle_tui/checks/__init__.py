"""Pure checks and text work: decoding, parsers, quotations, credentials, merging. No I/O."""
