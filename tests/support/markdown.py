"""Text that would upset a Markdown page if it were not escaped."""

from hypothesis import strategies as st

_PIECES = [*"`*_[]()<>{}|\\#!&~$@-+=.:\"' \n\r\t\x1b\u202ea1\u00e9"]
_PIECES += ["```", "<b>", "&amp;", "\n\n", "\n- ", "\n> ", "    ", "[//]: # (fuzz-ledger:end)", "\n<<<<<<< x\n"]
TEXT = st.lists(st.sampled_from(_PIECES), max_size=20).map("".join)
