"""Banks as people really fill them, each met by impostors who share the victim's place."""
