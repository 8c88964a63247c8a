"""The report of `targets`."""

from harness._support.results import Record


def context(saved: Record) -> Record:
    found = saved["detection"]
    alarms = [
        share["count"] <= row["most"] * share["of"]
        for row in found["false_alarms"]
        for share in row["flagged"]
    ]
    finds = [
        share["count"] >= table["least"] * share["of"]
        for table in found["tables"]
        for row in table["methods"]
        for share in row["found"]
    ]
    return {"alarms_met": alarms, "finds_met": finds}
