"""The tables. Migrations are only ever appended; the index is dropped and made again instead."""

from circle_tui.search.tokens import TOKENIZER

APPLICATION_ID = int.from_bytes(b"CRCL")

MIGRATIONS: list[list[str]] = [
    [
        # `depth` is null until everything the object names is here too: only then is it held.
        # `sent`: the bound Hub has it. `device` is null for this one, and empty when unknown.
        """CREATE TABLE objects (
            id BLOB PRIMARY KEY, kind TEXT NOT NULL, depth INTEGER, sent INTEGER NOT NULL,
            at REAL, device TEXT, via TEXT, data BLOB NOT NULL
        )""",
        "CREATE INDEX objects_staged ON objects (depth) WHERE depth IS NULL",
        # `pending`: the Hub may lack one of these heads.
        """CREATE TABLE heads (
            item TEXT PRIMARY KEY, revisions TEXT NOT NULL, pending INTEGER NOT NULL
        ) WITHOUT ROWID""",
        "CREATE INDEX heads_pending ON heads (pending) WHERE pending",
        # Unsent items and revisions that sync reissued under other ids.
        "CREATE TABLE successors (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID",
        # The revision last imported to each path, and the file it came from.
        """CREATE TABLE imports (
            place TEXT PRIMARY KEY, source TEXT NOT NULL, revision TEXT NOT NULL
        ) WITHOUT ROWID""",
        # The pages of the last snapshot agreed with the Hub, with the item ids each spans.
        """CREATE TABLE hub_pages (
            id TEXT PRIMARY KEY, low TEXT NOT NULL, high TEXT NOT NULL, data BLOB NOT NULL
        )""",
        # Items that sync leaves out. `heads` are those the Hub refused, or null when it is the
        # Hub's version that was refused here.
        """CREATE TABLE set_aside (
            item TEXT PRIMARY KEY, heads TEXT, reason TEXT NOT NULL
        ) WITHOUT ROWID""",
        """CREATE TABLE activity (
            n INTEGER PRIMARY KEY, at REAL NOT NULL, topic TEXT NOT NULL, text TEXT NOT NULL
        )""",
        # Changes that wait for the person. Their objects are in `change`, and nowhere else.
        """CREATE TABLE proposals (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, author TEXT NOT NULL,
            title TEXT NOT NULL, gist TEXT NOT NULL UNIQUE, change TEXT NOT NULL
        )""",
        # The Hub's messages that have become proposals, whatever was then decided.
        "CREATE TABLE inbox (id TEXT PRIMARY KEY) WITHOUT ROWID",
        # Pack versions, by the digest of their manifest. `held`: the files are in `pack_files`.
        # `audience` is who may fetch it from the Hub, and `owner` a teammate who published it.
        """CREATE TABLE pack_versions (
            digest TEXT PRIMARY KEY, pack TEXT NOT NULL, held INTEGER NOT NULL DEFAULT 0,
            audience TEXT, owner TEXT, manifest TEXT NOT NULL
        )""",
        "CREATE TABLE pack_files (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
        """CREATE TABLE pack_choices (
            pack TEXT PRIMARY KEY, pinned TEXT, disabled INTEGER NOT NULL DEFAULT 0
        ) WITHOUT ROWID""",
        # `stamp` stands for the sizes and times that the folder's files had when they were placed.
        """CREATE TABLE pack_installs (
            folder BLOB PRIMARY KEY, pack TEXT NOT NULL, digest TEXT NOT NULL, stamp TEXT NOT NULL
        )""",
        # Checked runs, which stay on this machine. `gist` stands for what `key` was used to ask.
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, pack TEXT NOT NULL,
            version TEXT NOT NULL, subject TEXT NOT NULL, key TEXT UNIQUE, gist TEXT NOT NULL,
            summary TEXT NOT NULL, work TEXT NOT NULL
        )""",
        # What a run froze: apart, so that a submission does not write it again.
        """CREATE TABLE run_pins (
            run INTEGER PRIMARY KEY, labels TEXT NOT NULL, frozen TEXT NOT NULL
        )""",
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    ],
    [
        # Which sessions used or produced an entry. `worked` is null until somebody says.
        """CREATE TABLE uses (
            entry TEXT, session TEXT, how TEXT NOT NULL, worked INTEGER, at REAL NOT NULL,
            PRIMARY KEY (entry, session)
        ) WITHOUT ROWID""",
        "CREATE INDEX uses_session ON uses (session)",
        # The last message that a recap has handled, and the tokens that the session had then.
        """CREATE TABLE recaps (
            source TEXT PRIMARY KEY, through INTEGER NOT NULL, tokens INTEGER NOT NULL
        ) WITHOUT ROWID""",
        # The messages of each transcript file that a recap has handled.
        """CREATE TABLE recapped (
            source TEXT, digest TEXT, PRIMARY KEY (source, digest)
        ) WITHOUT ROWID""",
        # The revision of each entry that a dream last saw.
        "CREATE TABLE dreamt (entry TEXT PRIMARY KEY, revision TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL,
            key TEXT NOT NULL, title TEXT NOT NULL, given TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'waiting', attempts INTEGER NOT NULL DEFAULT 0,
            due REAL NOT NULL DEFAULT 0, note TEXT NOT NULL DEFAULT '', asks TEXT,
            result TEXT NOT NULL DEFAULT 'null'
        )""",
        "CREATE INDEX jobs_open ON jobs (due) WHERE state IN ('waiting', 'running', 'asking')",
        "CREATE INDEX jobs_key ON jobs (kind, key)",
        # `context` is frozen at the start. `resume` is the agent's own session, which has been
        # `told` the messages up to that one, and has `used` of `size` tokens.
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, title TEXT NOT NULL,
            agent TEXT NOT NULL, project TEXT NOT NULL, job INTEGER,
            archived INTEGER NOT NULL DEFAULT 0, tokens INTEGER NOT NULL DEFAULT 0, resume TEXT,
            told INTEGER NOT NULL DEFAULT 0, used INTEGER NOT NULL DEFAULT 0,
            size INTEGER NOT NULL DEFAULT 0, context TEXT NOT NULL,
            in_turn INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX sessions_at ON sessions (at)",
        """CREATE TABLE messages (
            session INTEGER, n INTEGER, at REAL NOT NULL, role TEXT NOT NULL, author TEXT NOT NULL,
            text TEXT NOT NULL, PRIMARY KEY (session, n)
        )""",
        # What a job has asked of an agent or the person. `sends` counts before a call goes out.
        """CREATE TABLE steps (
            job INTEGER, name TEXT, sends INTEGER NOT NULL, outcome TEXT, PRIMARY KEY (job, name)
        )""",
        # Objects that a Hub had before this home started over with it, or with another.
        "CREATE TABLE once_sent (id BLOB PRIMARY KEY) WITHOUT ROWID",
        # The ids of revisions, and the digests of files, that were erased for good.
        "CREATE TABLE erased (digest TEXT PRIMARY KEY) WITHOUT ROWID",
    ],
]

# Raise this with any change to the tables below, or to what is put in them.
INDEX_VERSION = 3
INDEX_TABLES = (
    "items",
    "folders",
    "citations",
    "observations",
    "excerpts",
    "links",
    "words",
    "vocabulary",
    "dates",
    "vectors",
    "unembedded",
)
INDEX = [
    # `shown` is the live heads or, for a deleted item, its last live revision.
    # `scope` is the key of the project that it is for: the one it names, or else its folder's.
    # An excerpt is in no layer, which `said_layer` says by being empty.
    """CREATE TABLE items (
        n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, folder TEXT,
        name TEXT NOT NULL, title TEXT NOT NULL, shown TEXT NOT NULL, live INTEGER NOT NULL,
        forked INTEGER NOT NULL, at REAL, digest TEXT, tags TEXT, applicability TEXT,
        status TEXT, reason TEXT, conflict TEXT, link_key TEXT,
        lifecycle TEXT NOT NULL DEFAULT 'current', successor TEXT, review TEXT,
        said_layer TEXT, said_scope TEXT, filed TEXT, confidence TEXT,
        scope TEXT AS (coalesce(said_scope, filed)),
        layer TEXT AS (CASE
            WHEN kind NOT IN ('note', 'entry') THEN NULL
            WHEN said_layer IS NOT NULL THEN nullif(said_layer, '')
            WHEN scope IS NULL THEN 'personal'
            WHEN kind = 'note' AND name LIKE 'plan.%' THEN 'plan'
            ELSE 'project' END),
        -- The catalog's order: a step of importance is worth 90 days. Notes come by the thousand,
        -- so one that nobody put in a layer yields to the entries.
        worth REAL AS (coalesce(at, 0) + 90 * 86400 * (
            (confidence IS 'high') - (confidence IS 'low')
            - (kind = 'note' AND said_layer IS NULL AND layer <> 'plan')))
    )""",
    """CREATE INDEX items_catalog ON items (scope, layer, worth)
        WHERE live AND lifecycle = 'current' AND conflict IS NULL""",
    "CREATE INDEX items_successor ON items (successor) WHERE successor IS NOT NULL",
    "CREATE INDEX items_review ON items (review) WHERE review IS NOT NULL",
    "CREATE INDEX items_live ON items (folder, name COLLATE NOCASE) WHERE live",
    "CREATE INDEX items_trash ON items (folder, name COLLATE NOCASE) WHERE NOT live",
    "CREATE INDEX items_digest ON items (digest) WHERE digest IS NOT NULL",
    "CREATE INDEX items_conflict ON items (conflict) WHERE conflict IS NOT NULL",
    "CREATE INDEX items_rare ON items (kind) WHERE kind <> 'note'",
    "CREATE INDEX items_link_key ON items (link_key) WHERE link_key IS NOT NULL",
    """CREATE TABLE folders (
        id TEXT PRIMARY KEY, path TEXT NOT NULL, troubled INTEGER NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX folders_path ON folders (path)",
    "CREATE TABLE citations (cited TEXT, entry TEXT, PRIMARY KEY (cited, entry)) WITHOUT ROWID",
    "CREATE INDEX citations_entry ON citations (entry)",
    # The versions of the rule and the parsers that gave each entry its status.
    """CREATE TABLE observations (
        entry TEXT PRIMARY KEY, revision TEXT NOT NULL, rule TEXT NOT NULL, parsers TEXT NOT NULL
    ) WITHOUT ROWID""",
    # Live notes that hold a passage of a project's file.
    """CREATE TABLE excerpts (
        note TEXT PRIMARY KEY, path TEXT NOT NULL, project TEXT NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX excerpts_path ON excerpts (path)",
    # Wikilinks as written. They are resolved on reading, so a new or moved note changes no row.
    """CREATE TABLE links (
        n INTEGER, target TEXT, link_key TEXT NOT NULL, PRIMARY KEY (n, target)
    ) WITHOUT ROWID""",
    "CREATE INDEX links_key ON links (link_key)",
    # Each word as it is written, with the number of passages and of their titles that hold it.
    """CREATE TABLE vocabulary (
        word TEXT PRIMARY KEY, passages INTEGER NOT NULL, titles INTEGER NOT NULL
    ) WITHOUT ROWID""",
    # The time that a live item is about, for a query that names one.
    "CREATE TABLE dates (n INTEGER PRIMARY KEY, at REAL NOT NULL)",
    "CREATE INDEX dates_at ON dates (at)",
    # An item's vectors, one for each passage. `serial` never repeats, so a reader finds the new.
    """CREATE TABLE vectors (
        serial INTEGER PRIMARY KEY AUTOINCREMENT, item TEXT NOT NULL UNIQUE,
        digests BLOB NOT NULL, data BLOB NOT NULL
    )""",
    "CREATE TABLE unembedded (n INTEGER PRIMARY KEY)",
    # It keeps no copy of the text, which the objects already hold.
    f"CREATE VIRTUAL TABLE words USING fts5(title, body, content='', tokenize='{TOKENIZER}')",
]
