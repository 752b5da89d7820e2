"""SQLite keeps an index's expressions and predicate only in its CREATE INDEX statement."""

from collections.abc import Iterator

from coil_assets.databases.sql.tokens import Syntax, Token, TokenType, tokenize


def parse_index(sql: str, syntax: Syntax) -> Iterator[tuple[str, str | None, bool]]:
    """Each term's expression, the index's predicate, and whether the term is more than a name."""
    tokens = [token for token in tokenize(sql, syntax) if token.token_type is not TokenType.COMMENT]
    remaining = iter(tokens[[token.code for token in tokens].index("(") + 1 :])
    terms: list[list[Token]] = [[]]
    depth = 1
    for token in remaining:
        if not (depth := depth + (token.code == "(") - (token.code == ")")):
            break
        if depth == 1 and token.code == ",":
            terms.append([])
        elif depth > 1 or token.code not in ("ASC", "DESC"):
            terms[-1].append(token)
    where = next(remaining, None)
    predicate = sql[where.end : tokens[-1].end] if where else None
    for term in terms:
        yield sql[term[0].start : term[-1].end], predicate, len(term) > 1
