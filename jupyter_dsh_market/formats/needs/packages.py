"""Says which package provides a well-known module.

A module's name is not its package's name, and anyone can publish a package under a free name. So a
module that is neither listed here nor declared by its skill is reported, and never installed.
"""

_SAME_NAME = """
    aiohttp altair anndata anthropic arviz astropy bokeh boto3 catboost click dask datasets
    defusedxml duckdb faker fastapi flask folium geopandas gymnasium h5py httpx imageio jax jinja2
    joblib jsonschema lifelines lightgbm lightning lxml markdown markitdown matplotlib mlflow
    networkx nltk numba numpy openai openpyxl optuna pandas pdf2image pdfplumber playwright plotly
    polars psutil pyarrow pydantic pydeseq2 pydicom pymatgen pymc pymoo pypdf pypdfium2 pysam
    pyspark pytesseract rasterio rdkit reportlab requests rich scanpy scipy seaborn shap shapely
    simpy spacy sqlalchemy statsmodels streamlit sympy tabulate tensorflow torch torchvision tqdm
    transformers typer wandb xarray xgboost xlrd xlsxwriter zarr
"""

PACKAGES = {name: name for name in _SAME_NAME.split()} | {
    "Bio": "biopython",
    "PIL": "pillow",
    "PyPDF2": "pypdf2",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "huggingface_hub": "huggingface-hub",
    "imblearn": "imbalanced-learn",
    "mpl_toolkits": "matplotlib",
    "netCDF4": "netcdf4",
    "pptx": "python-pptx",
    "pytorch_lightning": "pytorch-lightning",
    "scvi": "scvi-tools",
    "sentence_transformers": "sentence-transformers",
    "skbio": "scikit-bio",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "sksurv": "scikit-survival",
    "stable_baselines3": "stable-baselines3",
    "umap": "umap-learn",
    "yaml": "pyyaml",
}
