"""Other people's text, made safe for a terminal or a report."""


def printable(text: object) -> str:
    """File names may hold line breaks, terminal commands and bytes that are not UTF-8."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
