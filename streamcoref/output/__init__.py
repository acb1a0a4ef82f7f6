"""Results as people read them: terminal text, a web page, table rows and rewritten text."""
