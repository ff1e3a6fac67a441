// Regression on the covariates alone: what the markers have to improve on.
functions {
  #include bernoulli_logit.stan
}
data {
  int<lower=1> N;  // rows
  int<lower=0> K;  // covariates, perhaps none
  matrix[N, K] X;  // standardised
  #include design_data.stan
}
parameters {
  real intercept;
  vector[K] coef;
  #include design_parameters.stan
}
model {
  intercept ~ normal(0, intercept_scale);
  coef ~ normal(0, covariate_scale);
  vector[K] effects = coef;
  #include design_model.stan
}
