"""Executes a user's T-SQL so that a trigger can hide neither a rollback nor the true row count.

A reply does not say which of its row counts are a trigger's. It is known only that a statement's
own count follows those of the triggers that it fires.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from uuid import uuid4

from coil_assets.databases.adapters.odbc import import_pyodbc
from coil_assets.databases.adapters.odbc_writing import DrainingCursor
from coil_assets.databases.sql.tokens import Syntax, Token, TokenType, tokenize

# The words that start a statement other than a query or a write.
STATEMENT_WORDS = frozenset(
    """ALTER BACKUP BEGIN BREAK BULK CHECKPOINT CLOSE COMMIT CONTINUE CREATE DBCC DEALLOCATE DECLARE
    DENY DROP EXEC EXECUTE GOTO GRANT IF KILL OPEN PRINT RAISERROR RECONFIGURE RESTORE RETURN
    REVERT REVOKE ROLLBACK SAVE SET SETUSER SHUTDOWN TRUNCATE UPDATETEXT WAITFOR WHILE
    WRITETEXT""".split()  # noqa: SIM905 - a list would take a line for each word
)
_WRITE_WORDS = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE"})
# Their value or their lifetime depends on the batch.
_BATCH_STATE = re.compile(r"@@.*|#.*|SCOPE_IDENTITY|ROWCOUNT_BIG")
# With these, the transaction can be rolled back although the reply has no error.
_SILENT_ROLLBACK_WORDS = frozenset({"CATCH", "ROLLBACK", "EXEC", "EXECUTE"})
_REPEATING_WORDS = frozenset({"WHILE", "GOTO", "EXEC", "EXECUTE"})
_MISSING_TABLE_ERROR = "(3701)"


@dataclass(frozen=True)
class _Batch:
    sql: str
    # Its part of the script's arguments.
    argument_slice: slice
    has_single_write: bool
    can_hide_rollback: bool


def execute_script(
    cursor: DrainingCursor, sql: str, argument_rows: Sequence[Sequence[object]], syntax: Syntax
) -> int:
    """Executes `sql` once for each row of arguments. Returns the row count, or -1 if unknown."""
    batches, row_counts = _split_batches(sql, syntax), []
    with _require_no_rollback(cursor, batches):
        for arguments in argument_rows:
            for batch in batches:
                cursor.execute(batch.sql, arguments[batch.argument_slice])
                is_exact = batch.has_single_write or len(cursor.row_counts) == 1
                row_counts.append(cursor.rowcount if is_exact or not any(cursor.row_counts) else -1)
    return sum(row_counts) if min(row_counts, default=-1) >= 0 else -1


@contextmanager
def _require_no_rollback(cursor: DrainingCursor, batches: Collection[_Batch]) -> Iterator[None]:
    """A rollback removes a temporary table that the transaction created, and a commit does not.

    `@@TRANCOUNT` would not show it, since the script's next write begins another transaction.
    """
    if not any(batch.can_hide_rollback for batch in batches):
        yield
        return
    marker_table = f"#coil_sync_{uuid4().hex}"
    cursor.execute(f"CREATE TABLE {marker_table} (marker bit)")
    yield
    pyodbc = import_pyodbc()
    try:
        cursor.execute(f"DROP TABLE {marker_table}")
    except pyodbc.Error as error:
        if _MISSING_TABLE_ERROR not in str(error):
            raise
        raise pyodbc.IntegrityError(
            "a trigger or a ROLLBACK ended the transaction, and the script reported no error. "
            "Add THROW to its CATCH block to see the cause"
        ) from None


@lru_cache(maxsize=32)
def _split_batches(sql: str, syntax: Syntax) -> list[_Batch]:
    """A batch for each statement if the script is only independent writes, else one batch."""
    tokens = [token for token in tokenize(sql, syntax) if token.token_type is not TokenType.COMMENT]
    statements = _split_at_writes(tokens)
    batches, argument_index = [], 0
    for part in statements if all(map(_is_independent_write, statements)) else [tokens]:
        words = [token.code for token in part]
        # The server requires a semicolon after MERGE.
        terminator = ";" if "MERGE" in words and words[-1] != ";" else ""
        argument_slice = slice(argument_index, argument_index := argument_index + words.count("?"))
        # EXEC may be omitted before a procedure that starts a batch, and `{` starts ODBC's call.
        is_call = words[0] not in {*STATEMENT_WORDS, *_WRITE_WORDS, "WITH", "SELECT"}
        batches.append(
            _Batch(
                sql[part[0].start : part[-1].end] + terminator,
                argument_slice,
                has_single_write=_count_writes(words) == 1
                and not is_call
                and _REPEATING_WORDS.isdisjoint(words),
                can_hide_rollback=is_call or not _SILENT_ROLLBACK_WORDS.isdisjoint(words),
            )
        )
    return batches


def _split_at_writes(tokens: Sequence[Token]) -> list[list[Token]]:
    """At each semicolon, and before a statement's second write, since semicolons are optional."""
    statements: list[list[Token]] = [[]]
    depth, has_write = 0, False
    for previous, token in pairwise([tokens[0], *tokens]):
        is_write = not depth and _is_write(previous.code, token.code)
        if token.code == ";" or (is_write and has_write):
            statements.append([])
        has_write = is_write or (has_write and token.code != ";")
        depth += (token.code == "(") - (token.code == ")")
        if token.code != ";":
            statements[-1].append(token)
    return list(filter(None, statements))


def _is_independent_write(statement: Sequence[Token]) -> bool:
    words = [token.code for token in statement]
    return (
        words[0] in {*_WRITE_WORDS, "WITH"}
        and _count_writes(words) == 1
        and words.count("SET") <= words.count("UPDATE")
        and (STATEMENT_WORDS - {"SET"}).isdisjoint(words)
        and not any(map(_BATCH_STATE.fullmatch, words))
    )


def _count_writes(words: Sequence[str]) -> int:
    return sum(_is_write(previous, word) for previous, word in pairwise(["", *words]))


def _is_write(previous_word: str, word: str) -> bool:
    """Not an action of a MERGE, nor the join hint and union hint of that name."""
    is_hint = word == "MERGE" and previous_word in ("INNER", "OUTER", "LEFT", "RIGHT", "FULL", "(")
    return word in _WRITE_WORDS and previous_word != "THEN" and not is_hint
