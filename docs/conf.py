"""Sphinx's settings, for `build.py`."""

project = html_title = "bayespanel"
extensions = ["myst_nb", "sphinx.ext.autodoc", "numpydoc"]
html_theme = "furo"
html_static_path = html_css_files = ["tables.css"]
smartquotes = False
html_show_copyright = html_copy_source = False
exclude_patterns = [".*"]

default_role = "literal"
autodoc_typehints = "none"
numpydoc_show_class_members = numpydoc_class_members_toctree = False
numpydoc_attributes_as_param_list = True
myst_heading_anchors = 3

nb_execution_mode = "auto"
nb_execution_timeout = 900
nb_execution_in_temp = nb_execution_raise_on_error = nb_merge_streams = True
nb_output_stderr = "remove"  # progress, and warnings that name the builder's own folders
