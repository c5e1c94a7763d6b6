"""The tables. Audio is the stored truth; voiceprints are a cache of what engines make of it."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

VERSION = 4

metadata = MetaData()

state = Table(
    "state",
    metadata,
    Column("schema_version", Integer, nullable=False),
    Column("revision", Integer, nullable=False),  # counts changes, so that others notice them
)
speakers = Table(
    "speakers",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("folded_name", String, nullable=False, unique=True),
)
samples = Table(
    "samples",
    metadata,
    Column("id", String, primary_key=True),
    Column("speaker_id", ForeignKey(speakers.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("added", Double, nullable=False),  # Unix time
    Column("speech_seconds", Double, nullable=False),
    Column("advice", JSON, nullable=False),
    Column("audio", LargeBinary, nullable=False),  # 16 kHz mono, 16-bit little-endian
)
voiceprints = Table(
    "voiceprints",
    metadata,
    Column("sample_id", ForeignKey(samples.c.id, ondelete="CASCADE"), primary_key=True),
    Column("version", String, primary_key=True),  # of the engine that made it
    Column("numbers", LargeBinary, nullable=False),  # float32, little-endian
)
turns = Table(
    "turns",
    metadata,
    Column("started_ms", BigInteger, primary_key=True),  # Unix time
    Column("stream_id", String, primary_key=True),
    Column("id", Integer, primary_key=True),  # within the stream; turns may start together
    Column("stream_name", String),
    Column("speaker_id", ForeignKey(speakers.c.id, ondelete="CASCADE")),
    Column("stranger", String),
    Column("start", Double, nullable=False),  # seconds of the stream
    Column("end", Double, nullable=False),
    Index("turns_by_speaker", "speaker_id", "started_ms"),
    Index("turns_by_stream", "stream_id", "started_ms"),
    Index("turns_by_stream_name", "stream_name", "started_ms"),
)
tokens = Table(
    "tokens",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("role", String, nullable=False),
    Column("hash", String, nullable=False),  # SHA-256
    Column("created", Double, nullable=False),  # Unix time
)
