"""The main window: its action table, menus, docks and preferences."""
