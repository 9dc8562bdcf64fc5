"""Text for people, in a database whose encoding lacks some letters."""

import unicodedata

#: What has no accent to drop, and yet a plain form.
PLAIN = dict(zip("ŁłĐđØøıĦħ‘’“”–—−×", "LlDdOoiHh''\"\"---x", strict=True))
PLAIN |= {"ß": "ss", "Æ": "AE", "æ": "ae", "Œ": "OE", "œ": "oe", "€": "EUR"}


def nearest(text: str, codec: str) -> str:
    """Letters that the codec lacks lose their accents, or else become question marks."""
    return "".join(letter if letter.encode(codec, "ignore") else _plain(letter, codec) for letter in text)


def _plain(letter: str, codec: str) -> str:
    parts = PLAIN.get(letter) or unicodedata.normalize("NFKD", letter)
    return "".join(part for part in parts if not unicodedata.combining(part)).encode(codec, "replace").decode(codec)
