"""From a cube to tables, figures and a report. Nothing here runs a study or reads its inputs."""
