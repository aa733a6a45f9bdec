"""The use cases. The app and the command line call only these.

A service that would write returns a `Change`; `changes.preview` shows what it would do, and
`changes.apply` does it.
"""
