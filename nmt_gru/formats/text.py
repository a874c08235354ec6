"""Plain text: each line by itself."""

from nmt_gru.formats.base import Job
from nmt_gru.text.segment import text_of


def convert(text: str, job: Job) -> str:
    lines = enumerate(text.split("\n"), 1)
    return "\n".join(text_of(job.translate([line], f"line {number}")) for number, line in lines)
