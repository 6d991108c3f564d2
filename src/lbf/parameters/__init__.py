"""What training learns, as plain checked data, and the file that holds it. Nothing here runs."""
