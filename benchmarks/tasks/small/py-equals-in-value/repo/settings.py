"""Reads KEY=VALUE settings."""


def parse_line(line):
    key, value = line.split("=")
    return key.strip(), value.strip()


def parse(text):
    lines = (line.strip() for line in text.splitlines())
    return dict(parse_line(line) for line in lines if line and not line.startswith("#"))
