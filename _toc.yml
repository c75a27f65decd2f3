format: jb-book
root: book/00_front
parts:
  - caption: Before you start
    chapters:
      - file: book/00a_running
  - caption: The method
    chapters:
      - file: book/01_introduction
      - file: book/02_gmlvq
      - file: book/02a_from_scratch
  - caption: What training finds
    chapters:
      - file: book/03_1_stationarity
      - file: book/03_2_uniqueness
      - file: book/03_3_new_problem
  - caption: How to train
    chapters:
      - file: book/04_1a_stochastic
      - file: book/04_1b_quasi_newton
      - file: book/04_2_experiments
      - file: book/04_3_conclusion
      - file: book/04_4_beyond
  - caption: Shaping the metric
    chapters:
      - file: book/05_spectral
      - file: book/06_experiments
      - file: book/07_local
  - caption: Practice
    chapters:
      - file: book/08_your_data
      - file: book/08b_further
      - file: book/09_speed
  - caption: Trusting the relevances
    chapters:
      - file: book/10_features
      - file: book/11_nuisance
  - caption: Appendix
    chapters:
      - file: book/a1_gradient
      - file: book/a2_hessian
  - caption: Reference
    chapters:
      - file: book/r0_glossary
      - file: book/r1_api
      - file: book/r2_defaults
      - file: book/r2a_search
      - file: book/r2b_validation
      - file: book/r3_limits
      - file: book/r4_verdicts
      - file: book/r4b_checks
      - file: book/r5_errata
      - file: book/r6_map
      - file: book/r7_extending
      - file: book/r8_bibliography
