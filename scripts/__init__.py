"""The steps of project.yml that are no commands of the package."""
