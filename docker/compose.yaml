# See docs/integration.md. The services are included so that a relative RIG counts from the clone's
# root, and not from this folder.
name: swinglab
include:
  - path: services.yaml
    project_directory: ..
