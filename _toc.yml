format: jb-book
root: book/00_front
parts:
  - caption: Before you start
    chapters:
      - file: book/00_running
  - caption: "Part I: The thesis"
    chapters:
      - file: book/01_introduction
      - file: book/02_2_gmlvq
      - file: book/02_5_from_scratch
      - file: book/03_1_stationarity
      - file: book/03_2_uniqueness
      - file: book/03_3_new_problem
      - file: book/04_1_1_stochastic
      - file: book/04_1_3_quasi_newton
      - file: book/04_2_experiments
      - file: book/04_3_conclusion
      - file: book/04_4_beyond
  - caption: "Part II: Regularisation and local metrics"
    chapters:
      - file: book/05_spectral
      - file: book/06_experiments
      - file: book/07_local
  - caption: "Part III: Using GMLVQ"
    chapters:
      - file: book/08_your_data
      - file: book/09_relevances
      - file: book/10_selection
      - file: book/11_nuisance
      - file: book/12_using_a_model
  - caption: Appendix
    chapters:
      - file: book/a1_gradient
      - file: book/a2_hessian
      - file: book/a3_speed
  - caption: Reference
    chapters:
      - file: book/reference/glossary
      - file: book/reference/api
      - file: book/reference/defaults
      - file: book/reference/search
      - file: book/reference/validation
      - file: book/reference/limits
      - file: book/reference/file_format
      - file: book/reference/extending
      - file: book/reference/verdicts
      - file: book/reference/errata
      - file: book/reference/checks
      - file: book/reference/sources
      - file: book/reference/bibliography
