def rank(X, y, rng, sign=1):
    return (sign * (X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))).argsort()
