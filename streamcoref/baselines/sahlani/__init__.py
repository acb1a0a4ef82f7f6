"""The Persian system of Sahlani, Hourali and Minaei-Bidgoli (2020). docs/sahlani.md lists the substitutions."""
