"""The calculator, card, workbook and form."""
