"""A workbook in which to copy a published equation."""

from bayeside.bedside.xlsx import new_book
from bayeside.core.messages import Message
from bayeside.study import Language, Study

ROWS_CHECKED = 500
_TEXTS = ("variable", "level", "label", "unit", "notes")
# Each group of columns has its colour.
GROUPS = {
    "#e4e8ed": ("variable", "level", "from", "to"),
    "#d5e5f7": ("coefficient", "or", "points"),
    "#d8efe3": ("se", "lo", "hi"),
    "#fbeccb": ("centre", "scale", "power", "min", "max"),
    "#ece4f3": ("mean", "sd", "frequency"),
    "#f3f3f3": ("label", "unit", "notes"),
}


def workbook(study: Study, language: Language) -> bytes:
    """The headings are the same in every language, so that any filled copy reads as it is."""
    columns = [(tint, name) for tint, names in GROUPS.items() for name in names]
    helps = {name: Message(f"equation.help.{name}").text(language) for _, name in columns}
    with new_book() as (book, buffer):
        sheet = book.add_worksheet(Message("equation.template.terms").text(language))
        text = book.add_format({"num_format": "@"})
        for place, (tint, name) in enumerate(columns):
            style = book.add_format({"bold": True, "bg_color": tint, "bottom": 1})
            sheet.write_string(0, place, name, style)
            # As text, so that a category such as 1-2 is not turned into a date.
            sheet.set_column(place, place, *((20, text) if name in _TEXTS else (11,)))
            prompt = {"validate": "any", "input_message": helps[name]}
            sheet.data_validation(1, place, ROWS_CHECKED, place, prompt)
        sheet.freeze_panes(1, 1)

        # In a text box, the guide has no cells that could be taken for terms.
        guide = book.add_worksheet(Message("equation.template.guide").text(language))
        guide.hide_gridlines(2)
        how = Message("equation.template.how").text(language)
        lines = "\n".join(f"{name} – {words}" for name, words in helps.items())
        box = {"width": 900, "height": 720, "line": {"none": True}}
        guide.insert_textbox(0, 0, f"{how}\n\n{lines}", box)
    return buffer.getvalue()
