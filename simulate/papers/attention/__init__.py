"""Omatu and Phillips (2021), on dimensional attention and working memory."""
