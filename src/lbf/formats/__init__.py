"""Images, video and annotation files. Nothing here knows of trees."""
