site_name: ideomotor
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_options:
              warnings: false
validation:
  anchors: warn
nav:
  - index.md
  - Start: [first-analysis.md, data.md, fitting.md, checks.md, results.md]
  - Paradigms: [two-choice.md, search.md, driving.md, tracking.md, reach.md, eye.md, faces.md]
  - Studies: [hierarchy.md, groups.md, trust.md, lab.md, cluster.md]
  - Your own models: [own-model.md, lqg.md, ilqg.md]
  - Reference: [reproduce.md, benchmarks.md, api.md, architecture.md]
