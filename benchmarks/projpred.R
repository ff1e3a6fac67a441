# Times projpred's forward search to ten terms, and prints the CPU seconds and then the terms.
# Rscript projpred.R TABLE DRAWS_OR_TAU_SCALE
# Given a file of draws, it searches on those with one cluster. Given a number, rstanarm fits the
# model first, and both packages keep their defaults.
suppressMessages({
  library(projpred)
  library(rstanarm)
})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
markers <- setdiff(names(table), "y")
formula <- reformulate(markers, "y")

if (file.exists(arguments[2])) {
  draws <- as.matrix(read.csv(arguments[2]))
  reference <- init_refmodel(
    structure(list(), class = "given_draws"),
    data = table, formula = formula, family = binomial(),
    ref_predfun = function(fit, newdata = NULL) {
      cbind(1, as.matrix((if (is.null(newdata)) table else newdata)[markers])) %*% t(draws)
    },
    extract_model_data = function(object, newdata = NULL, wrhs = NULL, orhs = NULL, ...) {
      rows <- if (is.null(newdata)) table else newdata
      list(y = rows$y, weights = rep(1, nrow(rows)), offset = rep(0, nrow(rows)))
    }
  )
  seconds <- system.time(
    path <- varsel(reference,
      method = "forward", nterms_max = 10, nclusters = 1, ndraws_pred = 400, verbose = FALSE
    )
  )
} else {
  seconds <- system.time({
    fit <- stan_glm(formula, binomial(), table,
      prior = hs(global_scale = as.numeric(arguments[2]), slab_scale = 2, slab_df = 4),
      prior_intercept = normal(0, 2), cores = 1, refresh = 0, seed = 1
    )
    path <- varsel(fit, method = "forward", nterms_max = 10, verbose = FALSE)
  })
}
cat(seconds[["user.self"]] + seconds[["sys.self"]], solution_terms(path))
