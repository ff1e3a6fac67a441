# Writes the CSV files of this folder, with rstanarm, projpred and pROC. From the project's root:
#
#   python -c "import bayespanel, pathlib; bayespanel.datasets.write_breast_cancer(pathlib.Path('w.csv'))"
#   Rscript tests/reference/make.R w.csv tests/reference
#
# The data are Wolberg, Street and Mangasarian's Wisconsin diagnostic table.
suppressMessages({
  library(pROC)
  library(projpred)
  library(rstanarm)
})
arguments <- commandArgs(trailingOnly = TRUE)
keep <- function(frame, name) {
  write.csv(frame, file.path(arguments[2], paste0(name, ".csv")), row.names = FALSE)
}
raw <- read.csv(arguments[1], check.names = FALSE)
markers <- paste0("x", seq_len(ncol(raw) - 1))
spelt <- setNames(names(raw)[-1], markers)
table <- data.frame(y = as.integer(raw$diagnosis == "malignant"), scale(setNames(raw[-1], markers)))

fit <- stan_glm(reformulate(markers, "y"), binomial(), table,
  prior = hs(df = 1, global_df = 1, global_scale = 0.02, slab_df = 4, slab_scale = 2),
  prior_intercept = normal(0, 2), adapt_delta = 0.99, cores = 1, refresh = 0, seed = 1
)
draws <- as.array(fit)
keep(data.frame(
  term = c("intercept", spelt),
  mean = signif(apply(draws, 3, mean), 5),
  sd = signif(apply(draws, 3, sd), 5),
  mcse = signif(apply(draws, 3, posterior::mcse_mean), 3)
), "posterior")

risk <- colMeans(posterior_epred(fit))
path <- varsel(fit,
  method = "forward", nterms_max = 8, nclusters = 1, ndraws_pred = 25, regul = 1e-9, verbose = FALSE
)
order <- solution_terms(path)
divergence <- sapply(0:8, function(size) {
  terms <- reformulate(c("1", order[seq_len(size)]), "risk")
  glm(terms, quasibinomial(), table, control = list(epsilon = 1e-12))$deviance / 2 / nrow(table)
})
keep(data.frame(marker = c("", spelt[order]), kl_nats = divergence), "projection")

# Two weak predictors, rounded so that they have ties.
first <- round(1.4 * table$x2 - 0.5, 1)
second <- round(table$x2 + table$x5, 1)
keep(data.frame(risk = signif(risk, 12), first, second), "scores")
curves <- lapply(list(first, second), function(score) roc(table$y, score, quiet = TRUE))
paired <- roc.test(curves[[2]], curves[[1]], method = "delong")
slope <- glm(table$y ~ first, binomial())
keep(data.frame(
  c_statistic = as.numeric(auc(curves[[1]])),
  c_error = sqrt(var(curves[[1]])),
  c_difference = unname(paired$estimate[1] - paired$estimate[2]),
  c_difference_z = unname(paired$statistic),
  log_likelihood = sum(dbinom(table$y, 1, plogis(first), log = TRUE)),
  calibration_slope = unname(coef(slope)[2]),
  calibration_intercept = unname(coef(glm(table$y ~ 1, binomial(), offset = first))),
  bandwidth = bw.SJ(table$x2, nb = 100000, tol = 1e-8)
), "measures")
versions <- sapply(c("base", "rstanarm", "projpred", "pROC"), function(p) format(packageVersion(p)))
keep(data.frame(package = names(versions), version = versions), "versions")
