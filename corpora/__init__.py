"""Manifests of public corpora, installed as the package `offcoder_corpora`. No data is here."""
