"""A made-up plant to try the product on.

Every file in `config/` is copied into the demo's home. The scripts in `schema/` build its ERP in
name order; the first makes the coil stock, which is filled before the others run.
"""
