"""The mask editor's side on the server. Its page is in `static/editor`."""
