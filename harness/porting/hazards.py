"""Says what users' code names that no throwaway folder can hold: a database, the network, a program or a path.

Such code is run as it was given, but never varied or edited, since a flipped `dry_run` could do real harm.
Only what a call can reach is read. Where that cannot be told, more is read rather than less.
"""

import ast
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from harness._support.wording import listed

WAIVER = "safe_to_vary"  # the mapping's key

_DATABASE, _NETWORK, _PROGRAM, _PATH = "a database", "the network", "another program", "an absolute path"
# Functions and packages.
_R_NAMES = {
    _DATABASE: r"db[A-Z]\w+|db_\w+|odbc\w*|sql[A-Z]\w+|DBI|RODBC\w*|RSQLite|RPostgre\w+|RMariaDB|RMySQL|ROracle|RJDBC"
    r"|duckdb|dbplyr|copy_to|mongo|mongolite|redux|sparklyr|spark_\w+|bigrquery|bq_\w+|pool[A-Z]\w+",
    _NETWORK: r"url|download\.file|install\.packages|socketConnection|serverSocket|make\.socket|browseURL|curl\w*"
    r"|httr2?|RCurl|getURL\w*|postForm|ftpUpload|GET|POST|PUT|PATCH|DELETE|VERB|RETRY|req_perform\w*|ssh|ssh_\w+"
    r"|scp_\w+|sendmail\w*|send\.mail|mailR|blastula|smtp_send|aws\.\w+|s3(write|save|read)\w*|put_object|paws"
    r"|Azure\w+|gcs_\w+|googledrive|googlesheets4|pins|pin_write",
    _PROGRAM: r"system2?|shell|shell\.exec|pipe|processx|callr|exec_(wait|background|internal)|pskill|reticulate"
    r"|py_run_\w+|source_python",
}
_R_UNMISTAKABLE = r"db[A-Z]\w+|sql[A-Z]\w+|system2|download\.file|req_perform"
# Modules, and functions by their last name.
_PYTHON_MODULES = {
    _DATABASE: r"sqlite3|sqlalchemy|psycopg2?|asyncpg|pyodbc|pymysql|MySQLdb|mysql|pymssql|cx_Oracle|oracledb|duckdb"
    r"|pymongo|redis|pyspark|snowflake|ibis|adbc_\w+",
    _NETWORK: r"requests|httpx|aiohttp|urllib3?|http|socket|ftplib|smtplib|imaplib|xmlrpc|paramiko|boto3|botocore"
    r"|s3fs|gcsfs|fsspec|google|azure|webbrowser|grpc|kafka|pika",
    _PROGRAM: r"subprocess|pexpect|sh|plumbum|rpy2",
}
_PYTHON_FUNCTIONS = {
    _DATABASE: r"to_sql|read_sql\w*|read_database\w*|write_database|to_gbq|read_gbq|execute|executemany|executescript",
    _NETWORK: r"urlopen|urlretrieve|sendmail",
    _PROGRAM: r"system|popen|Popen|startfile|exec[lv]p?e?|spawn[lv]p?e?|posix_spawnp?|kill|killpg",
}
_TEXTS = {
    _DATABASE: r"(jdbc|odbc):|(postgres|mysql|sqlite|mssql|oracle|mongodb)[\w+]*://",
    _NETWORK: r"[a-zA-Z][\w+]*://",
    _PATH: r"/[\w.]|~[/\\]|[A-Za-z]:[/\\]|\\{2,4}[\w.-]{2,}\\+\w",
}
# With these, code can reach a function whose name it does not spell.
_R_LOOKUPS = frozenset({"get", "get0", "mget", "match.fun", "do.call", "eval", "exec", "getFunction"})
_PYTHON_LOOKUPS = frozenset({"getattr", "globals", "vars", "eval", "exec", "__import__", "import_module"})
_R_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | (?P<text>[rR](?P<quote>["'])(?P<dashes>-*)[(\[{].*?[)\]}](?P=dashes)(?P=quote)
        | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*')
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?L?(?![\w.]))
    | (?P<name>`[^`]*`|[\w.]+)
    | (?P<sign>%[^%\n]*%|<<-|->>|<-|->|:::?|:=|[<>=!]=|&&|\|[|>]|\n|\S)""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Hazard:
    kind: str  # such as "a database"
    name: str = ""  # the function or package that shows it. A text is not quoted, as it may hold a password

    def __str__(self) -> str:
        return f"{self.kind} ({self.name})" if self.name else self.kind


@dataclass(frozen=True)
class Token:
    kind: str  # text, number, name or sign
    text: str  # without its quotes


@dataclass(frozen=True)
class _Statement[Code]:
    code: Code
    binds: frozenset[str]
    mentions: frozenset[str]
    holds_functions: bool
    is_always_reached: bool = False


def why_not_varied(hazards: Sequence[Hazard]) -> str:
    """Say in a clause why code was left as it is, and how to allow more."""
    named = listed([str(hazard) for hazard in dict.fromkeys(hazards)])
    return f"the code names {named}. If other arguments and data can do no harm, set {WAIVER} = true in the mapping"


def read_sources(files: Iterable[Path]) -> list[str]:
    """Read some files, and those near them that they import or source, even in a branch that has not run."""
    texts: dict[Path, str] = {}
    waiting = list(files)
    for file in waiting:
        if not os.path.isfile(file) or (real := file.resolve()) in texts:
            continue
        text = texts[real] = file.read_text(encoding="utf-8-sig", errors="replace")
        waiting += [file.parent / name for name in _files_named_in(text, is_python=file.suffix == ".py")]
    return list(texts.values())


@lru_cache(maxsize=32)
def _files_named_in(text: str, *, is_python: bool) -> list[str]:
    if not is_python:
        return re.findall(r"""["']([\w./ -]+\.[Rr])["']""", text)
    lines = re.findall(r"(?m)\b(?:from|import) .*", text)
    modules = [name.replace(".", "/") for line in lines for name in re.findall(r"\w[\w.]*", line)]
    return [f"{name}{ending}" for name in modules for ending in (".py", "/__init__.py")]


def r_hazards(call: str, sources: Iterable[str] = (), given: Collection[str] = ()) -> list[Hazard]:
    """Find the hazards of an R call, or function's name, given the texts of its script and of those it sources.

    The variables that the call is `given` hide the script's of the same names.
    """
    found: list[Hazard] = []
    for tokens in reachable_r(call, sources, given):
        for token, following in zip(tokens, [*tokens[1:], Token("sign", "")], strict=True):
            if token.kind == "text":
                found += [Hazard(hazard.kind) for hazard in _matches(_TEXTS, token.text, whole=False)]
            # A plain word, such as `url` or `system`, is a column more often than a function that is handed on.
            if following.text in ("(", "::", ":::") or re.fullmatch(_R_UNMISTAKABLE, token.text):
                found += _matches(_R_NAMES, token.text)
    return list(dict.fromkeys(found))


def python_hazards(call: str, sources: Iterable[str] = ()) -> list[Hazard]:
    """Find the hazards of a Python call, or function's name, given the texts of the user's modules."""
    found: list[Hazard] = []
    for statement in reachable_python(call, sources):
        # The end of f"{folder}/firms.csv" is no absolute path.
        ends = {
            part
            for node in ast.walk(statement)
            if isinstance(node, ast.JoinedStr)
            for part in node.values[1:]
        }
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                kinds = (hazard.kind for hazard in _matches(_TEXTS, node.value, whole=False))
                found += [Hazard(kind) for kind in kinds if not (kind == _PATH and node in ends)]
            elif isinstance(node, ast.Import):
                found += [h for a in node.names for h in _matches(_PYTHON_MODULES, a.name.partition(".")[0])]
            elif isinstance(node, ast.ImportFrom):
                found += _matches(_PYTHON_MODULES, (node.module or "").partition(".")[0])
                found += [h for alias in node.names for h in _matches(_PYTHON_FUNCTIONS, alias.name)]
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                found += _matches(_PYTHON_FUNCTIONS, node.func.attr)
    return list(dict.fromkeys(found))


def setting_hazards(settings: Iterable[object]) -> list[Hazard]:
    """Find the hazards of the values that code is given, such as a folder or an address."""
    texts = (setting for setting in settings if isinstance(setting, str))
    return [Hazard(hazard.kind) for text in texts for hazard in _matches(_TEXTS, text, whole=False)]


def reachable_r(call: str, sources: Iterable[str], given: Collection[str] = ()) -> list[list[Token]]:
    """Give the tokens of a call, and of each top-level statement that it can reach."""
    start = _described_r([token for tokens in _r_statements(call) for token in tokens])
    start = replace(start, mentions=start.mentions - _never_called(start.code, given))
    statements = [_described_r(tokens) for source in sources for tokens in _r_statements(source)]
    return _reach(start, _without_dead_blocks(statements), _R_LOOKUPS)


def _without_dead_blocks(statements: list[_Statement[list[Token]]]) -> list[_Statement[list[Token]]]:
    """Leave out each top-level `if (TESTING)` without an `else`, where the code only sets TESTING to FALSE."""
    texts = [[token.text for token in statement.code] for statement in statements]
    off = {"FALSE", *(words[0] for words in texts if words[1:] in (["<-", "FALSE"], ["=", "FALSE"]))}

    def is_dead(words: list[str]) -> bool:
        has_one_branch = words[:2] == ["if", "("] and words[3:4] == [")"] and "else" not in words
        return has_one_branch and words[2] in off

    others = (words for words in texts if not is_dead(words) and words[2:] != ["FALSE"])
    off -= {word for words in others for word in words} - {"FALSE"}
    return [statement for statement, words in zip(statements, texts, strict=True) if not is_dead(words)]


def reachable_python(call: str, sources: Iterable[str]) -> list[ast.AST]:
    """Give a call, and each top-level statement that it can reach. The modules are read as one."""
    statements = [_described_python(node) for source in sources for node in _python_statements(source)]
    return _reach(_described_python(ast.Module(_python_statements(call), [])), statements, _PYTHON_LOOKUPS)


def _matches(patterns: dict[str, str], word: str, *, whole: bool = True) -> list[Hazard]:
    match = re.fullmatch if whole else re.match
    return [Hazard(kind, word) for kind, pattern in patterns.items() if match(pattern, word)][:1]


def _reach[Code](
    start: _Statement[Code], statements: list[_Statement[Code]], lookups: frozenset[str]
) -> list[Code]:
    reached, names = [start], set(start.mentions)
    while True:
        looks_up = bool(names & lookups)
        is_new = [
            s.is_always_reached or bool(s.binds & names) or (looks_up and s.holds_functions)
            for s in statements
        ]
        if not any(is_new):
            return [statement.code for statement in reached]
        reached += [statement for statement, new in zip(statements, is_new, strict=True) if new]
        statements = [statement for statement, new in zip(statements, is_new, strict=True) if not new]
        names = names.union(*(statement.mentions for statement in reached))


def _r_statements(source: str) -> Iterator[list[Token]]:
    """Split R at the line ends where a statement is complete."""
    tokens: list[Token] = []
    openers: list[str] = []  # what stands before each open bracket
    awaits_more = False
    for match in _R_TOKEN.finditer(source):
        kind, text = match.lastgroup or "", match.group()
        if kind == "comment":
            continue
        if kind == "sign" and text in "\n;":
            if tokens and not (openers or awaits_more):
                yield tokens
                tokens = []
            continue
        awaits_more = kind == "sign" or text in ("else", "repeat")
        if kind == "sign" and text in "([{":
            openers.append(tokens[-1].text if tokens else "")
        elif kind == "sign" and text in ")]}":
            awaits_more = bool(openers) and openers.pop() in ("function", "\\", "if", "for", "while")
        if kind == "text":
            text = text[2:-1].strip("-")[1:-1] if text[0] in "rR" else text[1:-1]
        tokens.append(Token(kind, text.strip("`")))
    if tokens:
        yield tokens


def _described_r(tokens: list[Token]) -> _Statement[list[Token]]:
    words = [token.text for token in tokens]
    holds_functions = "function" in words or "\\" in words
    mentions = {*words, *(f"{word}<-" for word in words)}
    if words[1:3] in (["<-", "function"], ["=", "function"]):
        mentions -= _never_called(tokens, _parameters(words))
        # It is reached as a method through its generic, and may assign globals when the main part runs it.
        generics = {words[0][: dot.start()] for dot in re.finditer(r"\.", words[0])}
        binds = {words[0], *generics, *(_assigned(words) if "<<-" in words or "assign" in words else ())}
        is_called_by_r = bool(generics & {"print", "format", "Ops", "Math", "Summary", "as.character"})
        return _Statement(tokens, frozenset(binds), frozenset(mentions), True, is_called_by_r)
    is_method = bool({"setMethod", "registerS3method", ".S3method"} & set(words))
    return _Statement(tokens, frozenset(_assigned(words)), frozenset(mentions), holds_functions, is_method)


def _parameters(words: list[str]) -> set[str]:
    """Name the parameters of a definition, which hide any globals so called."""
    found, depth = set(), 0
    for before, word in pairwise(words[3:]):
        depth += (before in ("(", "[", "{")) - (before in (")", "]", "}"))
        if depth == 0:
            break
        if depth == 1 and before in ("(", ","):
            found.add(word)
    return found


def _never_called(tokens: list[Token], names: Collection[str]) -> set[str]:
    return set(names) - {token.text for token, following in pairwise(tokens) if following.text == "("}


def _assigned(words: list[str]) -> set[str]:
    """Name the variables that some R may assign: any word in the target of an assignment."""
    found: set[str] = set()
    for place, word in enumerate(words):
        if word in ("<-", "<<-", "%<>%", ":=") or (
            word == "=" and words[:place].count("(") == words[:place].count(")")
        ):
            is_plain = words[place - 1] not in ")]" and words[max(place - 2, 0)] not in ("$", "@")
            found.update(words[place - 1 : place] if is_plain else words[:place])
        elif word in ("->", "->>", "assign", "delayedAssign"):
            found.update(words[place + 1 : place + 3])
    return {word for word in found if re.match(r"[^\W\d]|[.%]", word)}


def _python_statements(source: str) -> list[ast.stmt]:
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):  # then it cannot run either
        return []
    return [node for node in body if not (isinstance(node, ast.If) and "__main__" in ast.unparse(node.test))]


def _described_python(statement: ast.AST) -> _Statement[ast.AST]:
    nodes = list(ast.walk(statement))
    aliases = [node for node in nodes if isinstance(node, ast.alias)]
    definitions = [n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    mentions = {node.id for node in nodes if isinstance(node, ast.Name)}
    mentions |= {node.attr for node in nodes if isinstance(node, ast.Attribute)} | {a.name for a in aliases}
    binds = {node.name for node in definitions}
    binds |= {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    if statement in definitions:
        # A decorator may enter it in a table of functions.
        decorators = [node for top in definitions[0].decorator_list for node in ast.walk(top)]
        binds |= {node.id for node in decorators if isinstance(node, ast.Name)}
    else:
        binds |= {alias.asname or alias.name.partition(".")[0] for alias in aliases}
        changed = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            changed.append(statement.value.func)  # as in `hooks.append(send)`
        binds |= {node.id for target in changed for node in ast.walk(target) if isinstance(node, ast.Name)}
    holds_functions = bool(definitions or aliases) or any(isinstance(node, ast.Lambda) for node in nodes)
    is_starred = any(alias.name == "*" for alias in aliases)
    return _Statement(statement, frozenset(binds), frozenset(mentions), holds_functions, is_starred)
