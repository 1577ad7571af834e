"""The steps of project.yml that are not `medlink` or `spacy` commands."""
