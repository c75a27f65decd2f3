title: Generalized Matrix Learning Vector Quantization
author: the gmlvq developers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**.ipynb_checkpoints"]

execute:
  execute_notebooks: "off"  # nbval keeps the stored outputs current

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx_proof
    - sphinx.ext.autodoc
    - numpydoc
  local_extensions:
    support.site: book
  config:
    nb_render_markdown_format: myst
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_static_path: [book/support/site/static]
    html_css_files: [book.css, print.css]
    html_js_files: [book.js]
    html_copy_source: false
    html_theme_options: {use_download_button: false}
    numpydoc_show_class_members: false
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: code
    myst_heading_anchors: 3
    myst_heading_slug_func: support.site.links.anchor
