// Logistic regression on the covariates alone: what the markers have to improve on.
functions {
  #include bernoulli_logit.stan
}
data {
  int<lower=1> N;  // rows
  int<lower=0> K;  // covariates, perhaps none
  matrix[N, K] X;  // standardised
  array[N] int<lower=0, upper=1> y;  // 1 for a case
  vector<lower=0>[N] row_weight;
  vector[N] row_offset;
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
  y ~ outcome(X, intercept, coef, row_weight, row_offset);
}
