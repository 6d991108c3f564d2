"""What the annotation formats share: text, tables, XML, named points and image paths."""
