// The least that a program needs. It declares no row_weight or row_offset, so it takes neither.
data {
  int<lower=1> N;
  int<lower=0> K;
  int<lower=1> P;
  matrix[N, K + P] X;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  real intercept;
  vector[K + P] coef;
}
model {
  intercept ~ normal(0, 5);
  coef ~ normal(0, 1);
  y ~ bernoulli_logit_glm(X, intercept, coef);
}
