"""Speed beside the tools that users run today. See README.md in this folder."""
