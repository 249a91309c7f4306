from domainlock.data.class_splits import CLASS_SPLITS

OFFICE_31 = (
    "back_pack bike bike_helmet bookcase bottle calculator desk_chair desk_lamp desktop_computer file_cabinet "
    "headphones keyboard laptop_computer letter_tray mobile_phone monitor mouse mug paper_notebook pen phone printer "
    "projector punchers ring_binder ruler scissors speaker stapler tape_dispenser trash_can"
)


def test_the_office_31_splits():
    names = OFFICE_31.split()
    known, unknown = CLASS_SPLITS["office31"].apply(names[::-1], "")
    assert (len(known), unknown[:4]) == (10, ["pen", "phone", "printer", "punchers"])
    assert unknown[4:] == names[24:]
    assert CLASS_SPLITS["office31-first-ten"].apply(names[::-1], "") == (names[:10], names[20:])


def test_a_split_takes_the_domains_own_spelling():
    visda = "Aeroplane Bicycle Bus Car Horse Knife Motorcycle Person Plant Skateboard Train Truck"
    known, _ = CLASS_SPLITS["visda"].apply(visda.split(), "")
    assert known == ["Bicycle", "Bus", "Car", "Motorcycle", "Train", "Truck"]
    assert [name for name, split in CLASS_SPLITS.items() if split.fits(visda.split())] == ["visda"]
