// Logistic regression on the covariates alone: what the markers have to improve on.
data {
  int<lower=1> N;  // subjects
  int<lower=0> K;  // covariates, perhaps none
  matrix[N, K] X;  // standardised
  array[N] int<lower=0, upper=1> y;  // 1 for a case
  real<lower=0> intercept_scale;
  real<lower=0> covariate_scale;
}
parameters {
  real intercept;
  vector[K] coef;
}
model {
  intercept ~ normal(0, intercept_scale);
  coef ~ normal(0, covariate_scale);
  if (K > 0) {
    y ~ bernoulli_logit_glm(X, intercept, coef);
  } else {
    y ~ bernoulli_logit(intercept);
  }
}
