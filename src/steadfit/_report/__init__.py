"""A result as a page, a workbook or a plot."""
