"""Other people's text stays text, and their notes keep their shape."""

from hypothesis import example, given, settings
from markdown_it import MarkdownIt
from support.markdown import TEXT

from ledger.output.page import markdown, notes

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(max_examples=500)
@given(TEXT)
@example("![a](b)")
def test_text_stays_text(words):
    tokens = READER.parse(f"{markdown.text(words.strip())} x {markdown.code(words)}")
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [child.type for child in tokens[1].children] == ["text", "code_inline"]


@settings(max_examples=300)
@given(TEXT)
@example("![a](b) [c](javascript:d)\n\n# e\n\n- ```\n  <b>\n  ```")
def test_notes_stay_inside_their_item_and_bring_no_html_heading_or_image(words):
    tokens = READER.parse(markdown.item(["Ours.", *notes.blocks(words)]) + "\n\nAfter.")
    top_level = [token.type for token in tokens if token.level == 0]
    assert top_level == ["bullet_list_open", "bullet_list_close", "paragraph_open", "paragraph_close"]
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    assert kinds.isdisjoint({"html_block", "html_inline", "heading_open", "image"})


@given(TEXT)
@example("`a|b` c|d")
def test_notes_stay_inside_their_cell(words):
    tokens = READER.parse(markdown.table(["A", "B"], [[notes.as_cell(words) or "", "last"]]))
    assert [token.content for token in tokens if token.type == "inline"][3:] == ["last"]


def test_code_blocks_lists_and_tables_keep_their_shape():
    code = "fn main() {\n\n\tlet a:  Vec<u8> = `b`;\n    {{ x }}\n}\n"
    written = f"Steps:\n\n1. One\n2. Two\n\n~~~rust\n{code}~~~\n\n| A |\n|-|\n| b |\n\n> Said."
    tokens = READER.parse(markdown.item(notes.blocks(written)))
    assert [(token.info, token.content) for token in tokens if token.type == "fence"] == [("rust", code)]
    assert {"ordered_list_open", "table_open", "blockquote_open"} <= {token.type for token in tokens}
