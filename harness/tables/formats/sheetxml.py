"""Prepares a workbook for calamine, which is fast but gives some cells as empty or as another value.

Those cells are rewritten as text beforehand: errors, formulas that were never computed, codes whose zeros
come from their format, and dates before 1900. In the patterns, ~ stands for the namespace prefix of a tag.
"""

import datetime
import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from harness.tables.cells import cell_as_text
from harness.tables.limits import require_within_limits

UNCOMPUTED = "\ue000"  # opens the text of a formula without a value


def prepared(path: Path) -> io.BytesIO:
    buffer = io.BytesIO()
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(buffer, "w") as copy:
        require_within_limits(path, size=sum(member.file_size for member in archive.infolist()))
        parts = {name: archive.read(name) for name in archive.namelist() if name.endswith((".xml", ".rels"))}
        parts = _in_usual_places(parts)
        book = parts["xl/workbook.xml"]
        formats = _cell_formats(parts.get("xl/styles.xml"))
        for name, xml in parts.items():
            if opening := re.search(rb"<(\w+:)?sheetData>", xml[:1_000_000]):
                prefix = opening[1] or b""
                if re.match(rb"[^>]*='", xml[opening.end() :][:200]):
                    xml = re.sub(rb"='([^'<>]*)'(?=[^<>]*>)", rb'="\1"', xml)
                _require_compact(path, xml, prefix)
                xml = re.sub(rb' t="e"(?=[^<>]*>)', b' t="str"', xml)  # an error holds its own text
                xml = re.sub(rb'inlineStr">\s*<v>[^<]*</v>', b'inlineStr">', xml)  # a value beside the text
                xml = _formulas_as_text(xml, prefix, bool(re.search(rb'fullCalcOnLoad="(1|true)"', book)))
                xml = _formatted_as_text(xml, prefix, formats, bool(re.search(rb'date1904="(1|true)"', book)))
                xml = _merged_cells_first(xml, prefix)
            elif name.endswith("sharedStrings.xml"):  # calamine undoes only the escapes of Latin-1
                xml = re.sub(rb"_x(?<!_x005F_x)(FFF[EF])_", rb"&#x\1;", xml)
            copy.writestr(name, xml)
    return buffer


def _in_usual_places(parts: dict[str, bytes]) -> dict[str, bytes]:
    """The format leaves the names of parts and prefixes free, but calamine expects Excel's."""
    if "workbook.xml" in parts:
        links = re.sub(rb'Target="(?=sheet)', b'Target="worksheets/', parts.pop("_rels/workbook.xml.rels"))
        parts = {f"xl/{re.sub('^(?=sheet)', 'worksheets/', name)}": xml for name, xml in parts.items()}
        parts["xl/_rels/workbook.xml.rels"] = links
    return parts | {"xl/workbook.xml": re.sub(rb" \w+:id=", b" r:id=", parts["xl/workbook.xml"])}


def _require_compact(path: Path, xml: bytes, prefix: bytes) -> None:
    """calamine takes memory for the whole rectangle, so one far cell could exhaust it."""
    last_value = max(xml.rfind(b"</%sv>" % prefix), xml.rfind(b"</%sis>" % prefix, -100_000), 0)
    row = re.match(rb'[^>]* r="(\d+)"', xml[max(xml.rfind(b"<%srow " % prefix, 0, last_value), 0) :][:500])
    rows = int(row[1]) if row else 0
    letters = 3 if rows < 140_000 else 2  # columns with fewer letters cannot pass the limit
    if rows > 6_000:
        far = set(re.findall(rb' r="([A-Z]{%d,3})\d+"[^>/]*><' % letters, xml)) or {b"A"}
        last = max(far, key=lambda name: (len(name), name))
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        require_within_limits(path, rows=rows, columns=columns)


def _formulas_as_text(xml: bytes, prefix: bytes, zeros_are_stand_ins: bool) -> bytes:
    """Libraries that cannot compute a formula give it no value, or a zero and a request to recompute."""
    value = rb"(?:<~v\s*/>|<~v>%s</~v>)?" % (b"0?" if zeros_are_stand_ins else b"")
    formula = rb"<~f\b[^>]*(?:/>|>([^<]*)</~f>)\s*%s\s*</~c>" % value
    pieces, done = [], 0
    for found in re.finditer(formula.replace(b"~", prefix), xml):
        start = xml.rfind(b"<", 0, found.start())
        opening = xml[start : found.start()]
        if not re.search(rb"""t=["']str["']""", opening):  # a formula may well compute empty text
            pieces += [
                xml[done:start],
                _text_cell(opening, prefix, UNCOMPUTED.encode() + b"=" + (found[1] or b"")),
            ]
            done = found.end()
    return b"".join([*pieces, xml[done:]]) if pieces else xml


def _formatted_as_text(xml: bytes, prefix: bytes, formats: dict[bytes, str], from_1904: bool) -> bytes:
    """7 under the format 000 is the code 007. A negative count under a date's format is an early date."""

    def shown(cell: re.Match[bytes]) -> bytes:
        form, number = formats[cell["style"]], float(cell["value"])
        if re.search(rb"""t=["'][^n]""", cell["opening"]):
            return cell[0]
        if form.startswith("0") and number >= 0 and number.is_integer():
            text = f"{number:0{len(form)}.0f}"
        elif form == "date" and -693_593 <= number < 0:
            origin = datetime.datetime(1904, 1, 1) if from_1904 else datetime.datetime(1899, 12, 30)
            text = cell_as_text(origin + datetime.timedelta(milliseconds=round(number * 86_400_000)))
        elif form == "time" and -1e6 < number < 1e6 and not 0 <= number < 1:
            text = cell_as_text(datetime.timedelta(milliseconds=round(number * 86_400_000)))
        else:
            return cell[0]
        return _text_cell(cell["opening"], prefix, text.encode())

    negative = bool(formats) and b"v>-" in xml
    styles = b"|".join(style for style, form in formats.items() if negative or form != "date")
    if not styles:
        return xml
    opening = rb'(?P<opening><~c [^>]*?s="(?P<style>%s)"[^>/]*>)' % styles
    content = rb"(?:<~f\b[^>]*(?:/>|>[^<]*</~f>))?<~v>(?P<value>-?[\d.]+)</~v></~c>"
    return re.sub((opening + content).replace(b"~", prefix), shown, xml)


def _merged_cells_first(xml: bytes, prefix: bytes) -> bytes:
    """calamine parses the sheet a second time as far as this list, which normally stands at the end."""
    start, end = b"<%smergeCells" % prefix, b"</%smergeCells>" % prefix
    merged = re.search(b"(?s)%s.*%s" % (start, end), xml[xml.rfind(b"sheetData>") :])
    opening = b"<%ssheetData>" % prefix
    return xml.replace(opening, (merged[0] if merged else start + b">" + end) + opening, 1)


def _text_cell(opening: bytes, prefix: bytes, text: bytes) -> bytes:
    untyped = re.sub(rb"""\s[ts]=["']\w*["']|>\s*$""", b"", opening)
    return b'%s t="str"><%sv>%s</%sv></%sc>' % (untyped, prefix, text, prefix, prefix)


def _cell_formats(styles: bytes | None) -> dict[bytes, str]:
    """By the number of each style that matters: "date", "time" of day, or the zeros of a code."""
    root = ElementTree.fromstring(styles or b"<none/>")
    codes = {form.get("numFmtId"): form.get("formatCode", "") for form in root.iterfind("{*}numFmts/*")}
    found = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
        built_in = style.get("numFmtId", "0")
        code = codes.get(built_in, "")
        letters = re.sub(r'"[^"]*"|\[[^]]*]|\\.|_.|general', "", code.lower())
        if re.fullmatch("00+", code):
            found[b"%d" % number] = code
        elif re.search("[dy]", letters) or (not code and int(built_in) in (*range(14, 18), 22)):
            found[b"%d" % number] = "date"
        elif ("h" in letters and "[h" not in code.lower()) or (not code and int(built_in) in range(18, 22)):
            found[b"%d" % number] = "time"
    return found
