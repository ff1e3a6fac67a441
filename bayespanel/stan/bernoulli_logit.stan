// The logistic likelihood, with a weight and an offset for each row. Include it in `functions`.

real outcome_lpmf(array[] int y, data matrix X, real intercept, vector coef,
                  data vector row_weight, data vector row_offset) {
  // Stan's own function is faster, but takes no weights.
  if (cols(X) > 0 && min(row_weight) == 1 && max(row_weight) == 1 && dot_self(row_offset) == 0) {
    return bernoulli_logit_glm_lupmf(y | X, intercept, coef);
  }
  return -dot_product(row_weight,
                      log1p_exp((1 - 2 * to_vector(y)) .* (X * coef + intercept + row_offset)));
}
