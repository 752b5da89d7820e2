load_from:
  - python_module:
      module_name: coil_assets.definitions
      location_name: coil_sync
