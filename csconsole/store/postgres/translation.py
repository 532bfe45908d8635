"""Respells the store's SQL, which is SQLite's, for PostgreSQL. Each statement is parsed once.

A form that is not listed here is refused. These cannot be told from a statement's text, so the
queries have to do without them:

- a column that is neither grouped by nor aggregated, beside GROUP BY, min() or max();
- text and numbers in one column or CASE (`json_extract` and `json_each` give text);
- NULL in a min() or max() of several arguments, which PostgreSQL ignores.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import sqlglot
from sqlglot import ErrorLevel, exp

from csconsole.store.schema import TABLES, definitions

# A B-tree entry holds 2.7 kB, and these can be any text. So their indexes hold a digest.
LONG_COLUMNS = {"key", "path", "query", "subject", "step", "mark", "name", "slot", "incident"}

_MODELS: Any = {table.described().table_name: table.described() for table in TABLES}
_FIELDS = [field for model in _MODELS.values() for field in model.sorted_fields]
_NEVER_NULL = {field.name for field in _FIELDS} - {field.name for field in _FIELDS if field.null}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|--.*|\?(\d*)""")
_TESTS = (exp.Predicate, exp.Connector, exp.Not)
_SPELLED_PARAMETER = re.compile(r"%(?!\(\w+\)s)")

# sqlglot's names for the forms that mean the same on both, once `_respell` has been at them. A new
# one needs a case in the test that compares the two databases' answers.
_KNOWN_FORMS = frozenset(
    re.findall(
        r"\w+",
        """Select Insert Update Delete With CTE Union Intersect Except Subquery Values Schema
        From Join Where Group Having Order Ordered Limit Offset Distinct OnConflict Returning
        Table TableAlias Column Alias Identifier Star Var Tuple Paren
        Literal Null Boolean Placeholder Cast DataType Case If Coalesce Nullif
        And Or Not EQ NEQ GT GTE LT LTE Is NullSafeEQ NullSafeNEQ In Between Exists Like Glob
        Add Sub Mul Div Mod Neg Pos Abs Greatest Least DPipe Length Substring StrPosition Replace
        Count Sum Avg Min Max Filter Window RowNumber Anonymous
        JSONArrayAgg JSONExtractScalar JSONPath JSONPathRoot JSONPathKey""",
    )
)


class Untranslatable(NotImplementedError):
    """A mistake in the store's own code. A guess could give another answer than SQLite's."""

    def __init__(self, form: str, statement: str) -> None:
        super().__init__(f"There is no translation to PostgreSQL for {form}: {statement}")


@lru_cache(maxsize=1024)
def translate(statement: str, returning_id: bool = False) -> str:
    """Parameters become `%(name)s`, and one that had no name is `p` and its number."""
    statement = re.sub(r"^\s*REPLACE\b", "INSERT OR REPLACE", _name_parameters(statement))
    tree: Any = sqlglot.parse_one(statement, "sqlite")
    for node in tree.walk():
        if not _is_known(node):
            raise Untranslatable(f"`{node.sql('sqlite')}`", statement)
    if isinstance(tree, exp.Insert):
        _complete_insert(tree, returning_id)
    elif isinstance(tree, exp.Select):
        _keep_natural_order(tree)
    spelled = _respell(tree).sql("postgres", identify=True, unsupported_level=ErrorLevel.RAISE)
    return _SPELLED_PARAMETER.sub("%%", spelled)


def condition(text: str) -> str:
    """A CHECK or an index's WHERE, spelled as in a query, so that the planner matches the two."""
    return translate(f"SELECT 1 WHERE {text}").removeprefix("SELECT 1 WHERE ").replace("%%", "%")


def index_term(column: str) -> str:
    return f'digest_of("{column}")' if column in LONG_COLUMNS else f'"{column}"'


def _is_known(node: Any) -> bool:
    match node:
        case exp.Glob():
            return node.expression.is_string and "[" not in node.expression.name
        case exp.JSONExtractScalar():
            return isinstance(node.expression, exp.JSONPath)
        case exp.Insert():
            return str(node.args.get("alternative")).lower() in ("none", "ignore", "replace")
        case exp.DataType():
            return node.is_type("int", "double", "text")
        case exp.Substring():  # SQLite counts a negative place from the end.
            return not node.find(exp.Neg)
        case exp.Div():  # PostgreSQL's sum of integers is not rounded down when it is divided.
            return not node.find(exp.Sum)
        case exp.Anonymous() if node.name.lower() == "printf":
            pattern = node.expressions[0]
            return pattern.is_string and not re.search("%[^ds]", pattern.name)
        case exp.Anonymous():
            return (
                node.name.lower() in ("json_each", "current_setting") and len(node.expressions) == 1
            )
    return type(node).__name__ in _KNOWN_FORMS


def _name_parameters(statement: str) -> str:
    highest = 0

    def name(token: re.Match[str]) -> str:
        nonlocal highest
        if token[1] is None:
            return token[0]
        number = int(token[1] or highest + 1)
        highest = max(highest, number)
        return f":p{number}"

    return _TOKEN.sub(name, statement)


def _complete_insert(insert: exp.Insert, returning_id: bool) -> None:
    table = insert.this.find(exp.Table).name
    # An upgrade may insert into a table that has no model any more.
    model, conflict = _MODELS.get(table), insert.args.get("conflict")
    alternative = str(insert.args.pop("alternative", None)).lower()
    if alternative == "ignore":
        conflict = exp.OnConflict(action=exp.var("DO NOTHING"))
    elif alternative == "replace":
        changes = [
            exp.EQ(this=exp.column(name), expression=exp.column(name, "excluded"))
            for name in model.sorted_field_names
        ]
        conflict = exp.OnConflict(action=exp.var("DO UPDATE"), expressions=changes)
    if conflict:
        insert.set("conflict", conflict)
        keys = [key.name for key in conflict.args.get("conflict_keys") or ()]
        if conflict.expressions:
            keys = keys or _unique_key(model)
            _qualify(conflict, table)
        conflict.set("conflict_keys", [exp.var(index_term(key)) for key in keys])
    if returning_id and model.primary_key.field_type in ("AUTO", "INT"):
        insert.set("returning", exp.Returning(expressions=[exp.column(model.primary_key.name)]))


def _unique_key(model: Any) -> list[str]:
    """What an upsert that names no columns conflicts on."""
    form = re.compile(rf'CREATE UNIQUE INDEX \S+ ON "{model.table_name}" \((.*?)\)')
    for index in filter(None, map(form.match, definitions())):
        return re.findall(r"\w+", index[1])
    return [field.name for field in model.get_primary_keys()]


def _qualify(conflict: exp.OnConflict, table: str) -> None:
    """In an upsert, SQLite takes a bare column for the stored row's."""
    parts = [change.expression for change in conflict.expressions] + [conflict.args.get("where")]
    for part in filter(None, parts):
        for node in list(part.walk(prune=lambda node: isinstance(node, exp.Select))):
            if isinstance(node, exp.Column) and not node.table:
                node.set("table", exp.to_identifier(table))


def _keep_natural_order(select: exp.Select) -> None:
    """SQLite gives groups in order, and a table's rows mostly by their primary key."""
    if any(select.args.get(part) for part in ("order", "limit", "distinct")):
        return
    source = select.args.get("from_")
    keys: Iterable[Any] = ()
    if group := select.args.get("group"):
        keys = [key.copy() for key in group.expressions]
    elif select.args.get("joins") or any(part.find(exp.AggFunc) for part in select.expressions):
        return
    elif source and source.this.name in _MODELS:
        fields = _MODELS[source.this.name].get_primary_keys()
        keys = [exp.column(field.name, source.this.alias_or_name) for field in fields]
    if ordered := [exp.Ordered(this=key, nulls_first=True) for key in keys]:
        select.set("order", exp.Order(expressions=ordered))


def _respell(tree: Any) -> Any:
    for node in reversed(list(tree.walk())):  # children first
        new = _typed(node) if node.parent else None
        if (spelled := _spelled(node)) is not node:
            node = node.replace(spelled)
        if new:
            hole = node.replace(exp.Null())
            hole.replace(new(node))
    return tree


def _typed(node: Any) -> Any:
    """SQLite has no booleans: a test gives 0 or 1, and any number can stand as a test."""
    if isinstance(node, exp.Paren) or _is_assignment(node):
        return None
    is_test = isinstance(node, (*_TESTS, exp.Boolean))
    if is_test == _wants_test(node):
        return None
    if is_test:
        return lambda test: exp.Cast(this=exp.Paren(this=test), to=exp.DataType.build("int"))
    return lambda number: exp.Paren(this=exp.NEQ(this=number, expression=exp.Literal.number(0)))


def _is_assignment(node: Any) -> bool:
    return isinstance(node.parent, exp.Update | exp.OnConflict) and node.arg_key == "expressions"


def _wants_test(node: Any) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    parent = node.parent
    if isinstance(parent, exp.If) and node.arg_key == "this":
        return not (parent.arg_key == "ifs" and parent.parent and parent.parent.this)
    if isinstance(parent, exp.Join):
        return bool(node.arg_key == "on")
    return isinstance(parent, exp.Where | exp.Having | exp.Connector | exp.Not)


def _spelled(node: Any) -> Any:
    match node:
        case exp.Identifier():
            node.set("this", node.name.lower())
        case exp.Table():
            node.set("indexed", None)
        case exp.Join() if node.kind == "CROSS" and (node.args.get("on") or node.args.get("using")):
            node.set("kind", None)
        case exp.Subquery() if isinstance(node.parent, exp.From | exp.Join) and not node.alias:
            node.set("alias", exp.TableAlias(this=exp.to_identifier(f"rows{node.parent.index}")))
        case exp.Ordered() if isinstance(node.this, exp.Column) and node.this.name in _NEVER_NULL:
            # An index is used only if NULLs are asked for where it keeps them.
            node.set("nulls_first", bool(node.args.get("desc")))
        case exp.DataType() if node.is_type("int"):
            return exp.DataType.build("bigint")
        case exp.Cast() if node.is_type("bigint"):  # PostgreSQL would round it.
            number = exp.Cast(this=node.this, to=exp.DataType.build("decimal"))
            node.set("this", exp.Anonymous(this="trunc", expressions=[number]))
        case exp.Pos():
            return node.this
        case exp.Like():
            like = exp.ILike(**node.args)
            return exp.Paren(this=exp.Escape(this=like, expression=exp.Literal.string("")))
        case exp.Glob():
            pattern = re.sub(r"[\\%_]", r"\\\g<0>", node.expression.name)
            pattern = pattern.replace("*", "%").replace("?", "_")
            return exp.Like(this=node.this, expression=exp.Literal.string(pattern))
        case exp.JSONArrayAgg():
            items = exp.cast(exp.Anonymous(this="json_agg", expressions=[node.this]), "text")
            return exp.Coalesce(this=items, expressions=[exp.Literal.string("[]")])
        case exp.JSONExtractScalar():
            path = [exp.Literal.string(str(part.this)) for part in node.expression.expressions[1:]]
            return exp.Anonymous(this="json_text", expressions=[node.this, *path])
        case exp.Anonymous() if node.name.lower() == "json_each":
            node.set("this", "json_items")
        case exp.Anonymous() if node.name.lower() == "printf":
            node.set("this", "format")
            node.expressions[0].set("this", node.expressions[0].name.replace("%d", "%s"))
    return node
