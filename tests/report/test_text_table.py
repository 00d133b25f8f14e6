from irsight.report import Table, format_table


def test_text_is_left_aligned_and_numbers_are_right_aligned():
    table = Table(["class", "n", "note"], [["person", 120, "a"], ["car", 7, ""]], "Counts", (0, 2))
    assert format_table(table) == "Counts\n  class     n  note\n  person  120  a\n  car       7"


def test_table_without_title_or_header_has_only_its_rows():
    assert format_table(Table([], [["a", 1], ["bb", 22]])) == "a    1\nbb  22"


def test_control_characters_never_reach_the_terminal():
    text = format_table(Table(["\x1b[2J"], [["a\x9b\r\nb"]], "\x07"))
    assert len(text.splitlines()) == 3
    assert text.replace("\n", "").isprintable()
