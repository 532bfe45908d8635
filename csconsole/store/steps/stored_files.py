"""The files that steps have sent to models. Their bytes are stored once, by hash."""

from collections.abc import Sequence
from dataclasses import replace

from csconsole.store.sql import Row, Sql
from csconsole.values.records import File


def keep(sql: Sql, job_id: int, path: str, files: Sequence[File]) -> None:
    for file in files:
        if not sql.value("SELECT 1 FROM file_data WHERE sha256 = ?", (file.sha256,)):
            sql.run("INSERT INTO file_data (sha256, data) VALUES (?, ?)", (file.sha256, file.data))
        sql.run(
            """INSERT INTO step_files (job_id, path, name, media_type, size, sha256)
            VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            (job_id, path, file.name, file.media_type, file.size, file.sha256),
        )


def with_data(sql: Sql, files: Sequence[File]) -> tuple[File, ...]:
    return tuple(replace(file, data=data_of(sql, file.sha256)) for file in files)


def data_of(sql: Sql, sha256: str) -> bytes:
    data: bytes = sql.value("SELECT data FROM file_data WHERE sha256 = ?", (sha256,))
    return data


def of_job(sql: Sql, job_id: int) -> list[Row]:
    return sql.rows("SELECT * FROM step_files WHERE job_id = ? ORDER BY id", (job_id,))


def drop(sql: Sql, job_id: int) -> int:
    """A job's files, and the bytes that no other job has. Returns how many bytes are freed."""
    gone = sql.rows("DELETE FROM step_files WHERE job_id = ? RETURNING sha256, size", (job_id,))
    unshared = """DELETE FROM file_data WHERE sha256 = ?1
        AND NOT EXISTS (SELECT 1 FROM step_files WHERE sha256 = ?1)"""
    return sum(size for sha256, size in gone if sql.run(unshared, (sha256,)))
