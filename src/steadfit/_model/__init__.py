"""What a fit returns, as plain data, and the file that holds it."""
