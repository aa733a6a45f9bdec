"""Every secret here is made at run time, so that none is committed."""

import base64
import json
import random
import string
import uuid
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks import credentials
from circle_tui.checks.credentials import Finding, describe, scan_bytes, scan_object, scan_text
from circle_tui.format.kinds import MAX_CHUNK_BYTES, Kind
from circle_tui.format.objects import blob, chunked, revision

ID = str(uuid.UUID(int=1, version=4))


def noise(size, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{size}/{seed}").choices(alphabet, k=size))


def b64(text):
    return base64.b64encode(text.encode()).decode()


PASSWORD = noise(5, string.ascii_lowercase).title() + "#" + noise(2, "2468")
ASSIGNMENT = f"password={PASSWORD}"
FILLINGS = {
    "PW": PASSWORD,
    "RANDOM": noise(40),
    "HEX": noise(40, "0123456789abcdef"),
    "UUID": str(uuid.UUID(noise(32, "0123456789abcdef"), version=4)),
    "UPPER": noise(16, string.ascii_uppercase + "234567"),
    "LOGIN": b64(f"deploy:{PASSWORD}"),
    "ALG": b64('{"alg":"HS256"}'),
    "BEGIN": "-" * 5 + "BEGIN",
    "35": noise(35),
}
FOUND = {
    "private_key": [
        "«BEGIN» RSA PRIVATE KEY-----\n«RANDOM»",
        "«BEGIN» PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\n«RANDOM»",
        '{"k": "«BEGIN» PRIVATE KEY-----\\n«RANDOM»\\n"}',
        "> «BEGIN» OPENSSH PRIVATE KEY-----\n> «RANDOM»",
        "Private-Lines: 1\n«RANDOM»",
    ],
    "cloud_key": [
        "AKIA«UPPER»",
        "用AIza«35»调用",
        "GITHUB_TOKEN=ghp_«RANDOM»",
        "github_pat_«RANDOM»",
        "glpat-«RANDOM»",
        "xoxb-1234-«RANDOM»",
        "sk_live_«RANDOM»",
        "sk-ant-api03-«RANDOM»",
        "sk-«HEX»",
        "LTAI«UPPER»",
        "AKID«35»",
        "AccountName=a;AccountKey=«RANDOM»«RANDOM»==",
    ],
    "jwt": ["«ALG».«35».«RANDOM»"],
    "basic_credential": [
        "Authorization: Basic «LOGIN»",
        "postgres://app:«PW»@db/main",
        "redis://:«HEX»@cache",
        "curl -s -u deploy:«PW» https://host",
    ],
    "bearer_credential": ["Bearer «RANDOM»", "Authorization: token «HEX»", "X-Api-Key: «HEX»"],
    "password_assignment": [
        "export PAY_TOKEN=«RANDOM»",
        "DB_PASS='«PW»'",
        "PGPASSWORD=«PW» psql",
        "SECRET_KEY_BASE=«HEX»",
        "WEATHER_KEY=«HEX»",
        "HOSTING_API_KEY=«UUID»",
        "API_KEY_PROD = «RANDOM»",
        "key: «RANDOM»",
        "  password: «PW» # rotate",
        '{"clientSecret": "«RANDOM»"}',
        '{"name": "DB_PASSWORD", "value": "«PW»"}',
        'password: str = "«PW»"',
        'config["password"] = "«PW»"',
        "define('DB_PASSWORD', '«PW»');",
        "Server=db;Pwd=«PW»;Pooling=true",
        "https://host/?access_token=«HEX»&page=2",
        "<password>«PW»</password>",
        '<add key="ApiKey" value="«HEX»"/>',
        "- **Password:** `«PW»`",
        "**Password** (staging): «PW»",
        "The password is «PW».",
        "| API key | `«HEX»` |",
        "tool --password «PW» run",
        "aws configure set aws_secret_access_key «RANDOM»",
        "mysql -u root -p«PW» shop",
        "sshpass -p '«PW»' ssh host",
        "docker login -u me -p «PW»",
        "CREATE USER a IDENTIFIED BY '«PW»';",
        "ALTER ROLE a PASSWORD '«PW»';",
        "machine host login me password «PW»",
        "db.internal:5432:shop:app:«PW»",
        "数据库密码：«PW»，请保密",
        "口令是«PW»。",
        "密钥 «HEX»",
        "| 密码 | «PW» |",
    ],
}
HARMLESS = [
    "Rotate the token monthly",
    "Fixed in commit «HEX», see «UUID»",
    "key: «HEX»",
    "token: «UUID»",
    "password_hash: «HEX»",
    "public_key: «RANDOM»",
    "It starts with «BEGIN» RSA PRIVATE KEY----- as of «HEX»",
    "«BEGIN» PUBLIC KEY-----\n«RANDOM»",
    "https://user:pass@host and postgres://app:${DB_PASSWORD}@db",
    "Authorization: Basic " + b64("user:password"),
    "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE_1",
    "API_KEY=abc123",
    "API_KEY=your_api_key_here",
    "GITHUB_TOKEN=ghp_" + "x" * 36,
    "password: {{ vault_password }}",
    "password: ${{ secrets.DB_PASSWORD }}",
    "password=<password1>",
    "password=$DB_PASSWORD_2",
    "password: ********",
    "password: required",
    "Password: 12-character minimum",
    'password = os.environ["DB_PASSWORD"]',
    "password = settings.db2.password",
    "connect(password=password2, port=1)",
    "password: Optional[str] = None",
    "token = b64decode(raw)",
    "private_key: ~/.ssh/id_ed25519",
    "secret: tls-cert-2024",
    "token: 128000",
    "login --password-stdin --with-password --no-prompt",
    "crack user_pass=COLUMN01:COLUMN02",
    "def load(self, password=None):",
    'print(f"password={password!r}")',
    "password = base64.b16encode(raw[8:])",
    "private_key: Ed25519PrivateKey",
    'Token: "#f8f8f2"',
    "key: ctrl+shift+f12",
    "| Key | Action |\n|-|-|\n| ctrl+f12 | Quit |",
    "pip install sk-learn-extra-tools-2024",
    "密码：至少八位，见 docs/auth.md",
    "root:x:1000:1000:root:/root:/bin/bash",
]


def filled(template):
    for name, value in FILLINGS.items():
        template = template.replace(f"«{name}»", value)
    return template


@pytest.mark.parametrize(("kind", "form"), [(k, form) for k in FOUND for form in FOUND[k]])
def test_finds(kind, form):
    assert scan_text(f"One\r\nİki\r{filled(form)}\nFour") == Finding(kind, 3)


@pytest.mark.parametrize("form", HARMLESS)
def test_lets_pass(form):
    assert scan_text(filled(form)) is None


@pytest.mark.parametrize(
    ("form", "line"),
    [
        ("password: >-\n  «PW»\n", 2),
        ("- name: DB_PASSWORD\n  value: «PW»", 2),
        ("| User | Password |\n|---|---|\n| a | none |\n| b | «PW» |", 4),
        ("User | Password\n--- | ---\nb | «PW»", 3),
        ("token=«RANDOM»\nAKIA«UPPER»", 1),
    ],
)
def test_names_the_line_of_the_first_value(form, line):
    assert scan_text(filled(form)) == Finding("password_assignment", line)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda text: "".join(chr(ord(c) + 0xFEE0) for c in text),
        "\u200b".join,
        lambda text: "".join(f"&#{ord(c)};" for c in text),
        lambda text: "".join(f"\\u{ord(c):04x}" for c in text),
        lambda text: json.dumps(json.dumps({"password": text.partition("=")[2]})),
        lambda text: "/notes/" + quote(quote(text)),
        lambda text: "https://host/v1/" + b64(text),
        lambda text: b64(b64(b64(b64("one\ntwo\n" + text)))),
        lambda text: base64.encodebytes(b"Some more words. " * 3 + text.encode()).decode(),
        lambda text: base64.b64encode(text.encode("utf-16-le")).decode(),
    ],
)
def test_sees_through_disguises(disguise):
    text = f"a\\nb&#10;c%0A {b64('one, two and three' + chr(10))}\n{disguise(ASSIGNMENT)}"
    assert scan_text(text) == Finding("password_assignment", 2)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030"])
def test_reads_other_encodings(codec):
    assert scan_bytes(f"上线说明\n密码：{PASSWORD}".encode(codec)) == ("password_assignment", 2)
    assert scan_bytes("上线说明\n密码：见保险箱".encode(codec)) is None


def test_reads_windows_1252():
    assert scan_bytes(f"Crème\npassword\xa0:\xa0{PASSWORD}".encode("cp1252")).line == 2


def entry(statement="A fact", data=None, grounds=()):
    content = {"kind": "case", "statement": statement, "data": data or {}, "applicability": None}
    state = {"directory_id": ID, "content": content, "grounds": list(grounds)}
    return revision(Kind.ENTRY, ID, [FILLINGS["HEX"] + "0" * 24], state)


def test_scans_every_part_of_a_revision():
    ground = {"quotation": "a" * 64, "source": "b" * 64, "parser": "json@1", "selector": "p/key"}
    assert scan_object(entry(data={"password": "required"}, grounds=[ground])) is None
    assert scan_object(entry(f"One\n{ASSIGNMENT}")) == ("password_assignment", 2)
    assert scan_object(entry(data={"db": [{"password": PASSWORD}]}))
    assert scan_object(entry(data={ASSIGNMENT: 1}))
    assert scan_object(entry(data={"chunks": [ASSIGNMENT]}))
    assert scan_object(entry(grounds=[{**ground, "selector": f"p/password%3A%20{PASSWORD}"}]))
    assert scan_object(blob(ASSIGNMENT.encode()))


def test_finds_a_value_that_spans_chunks():
    members, chunks = chunked(b"." * (MAX_CHUNK_BYTES - 6) + f"\n{ASSIGNMENT}".encode())
    state = {"directory_id": ID, "name": "a.md", "media_type": "text/plain", **members}
    note = revision(Kind.NOTE, ID, [], state)
    assert [scan_object(obj) for obj in (note, *chunks)] == [None, None, None]
    assert scan_object(note, {chunk.id: chunk for chunk in chunks}.get).line == 2


def test_describes_every_kind():
    assert describe(Finding("private_key", 3)) == "a private key on line 3"
    assert len({describe(Finding(kind, 1)) for kind in FOUND}) == len(FOUND)


@given(st.integers(), st.text(max_size=40))
def test_a_random_token_is_found_after_any_text(seed, before):
    assert scan_text(f"{before}\nexport PAY_TOKEN={noise(40, seed=seed)}")


@given(st.binary(max_size=12), st.sampled_from([b"\\", b"\\u", b"&#", b"%", b"Basic ", b"|key|"]))
def test_broken_input_is_no_credential(junk, opener):
    assert scan_bytes(opener + junk[:4] + b"\n" + junk) is None


def test_a_long_path_is_not_scanned_once_for_each_name(monkeypatch):
    scanned = []
    monkeypatch.setattr(credentials, "scan_text", lambda t: scanned.append(len(t)) or scan_text(t))
    path = "/top/https://ann:" + "Xk29fjq8Lm3Zp0aa@host.example/" + "d/" * 2000
    assert credentials.redacted_path(path) == "/top/https://<credential>"
    assert sum(scanned) < 20 * len(path)
